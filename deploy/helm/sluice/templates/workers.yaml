{{- $role := list . .Values.worker }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "sluice.name" . }}-worker
  labels: &labels
    {{- include "sluice.labels" . | nindent 4 }}
    app.kubernetes.io/component: worker
spec:
  {{- if not .Values.autoscaling.enabled }}
  replicas: {{ .Values.worker.replicas }}
  {{- end }}
  selector:
    matchLabels: *labels
  template:
    metadata:
      labels: *labels
      annotations:
        {{- include "sluice.scrape" $role | nindent 8 }}
    spec:
      {{- include "sluice.pod" $role | nindent 6 }}
      # SIGTERM drains a worker.
      terminationGracePeriodSeconds: {{ add .Values.worker.drainSeconds 10 }}
      containers:
        - name: worker
          {{- include "sluice.container" $role | nindent 10 }}
          {{- include "sluice.probes" $role | nindent 10 }}
          command: [sluice, worker]
          args:
            - --master={{ include "sluice.name" . }}-master:{{ .Values.master.port }}
            - --key=/etc/sluice/keys/worker.key
            - --name=$(POD_NAME)
            - --scratch=/var/tmp/sluice
            - --drain={{ .Values.worker.drainSeconds }}
            - --http=0.0.0.0:{{ .Values.worker.httpPort }}
            - --log-format={{ .Values.logFormat }}
            {{- range .Values.worker.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
          ports:
            - {name: http, containerPort: {{ .Values.worker.httpPort }}}
          volumeMounts:
            - {name: scratch, mountPath: /var/tmp/sluice}
            - {name: temporary, mountPath: /tmp}
            - {name: keys, mountPath: /etc/sluice/keys, readOnly: true}
            {{- if .Values.data.claim }}
            - {name: data, mountPath: {{ quote .Values.data.path }}}
            {{- end }}
      volumes:
        - name: scratch
          emptyDir: {sizeLimit: {{ .Values.worker.scratch }}}
        - name: temporary
          emptyDir: {}
        - name: keys
          secret:
            secretName: {{ quote .Values.keysSecret }}
            defaultMode: 0440
            items:
              - {key: worker.key, path: worker.key}
        {{- with .Values.data.claim }}
        - name: data
          persistentVolumeClaim: {claimName: {{ quote . }}}
        {{- end }}
{{- if .Values.autoscaling.enabled }}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: {{ include "sluice.name" . }}-worker
  labels:
    {{- include "sluice.labels" . | nindent 4 }}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: {{ include "sluice.name" . }}-worker}
  minReplicas: {{ .Values.autoscaling.minReplicas }}
  maxReplicas: {{ .Values.autoscaling.maxReplicas }}
  metrics:
    - type: External
      external:
        metric: {name: sluice_pending_bytes}
        target: {type: AverageValue, averageValue: {{ quote .Values.autoscaling.pendingBytesPerWorker }}}
  behavior:
    # A worker that leaves takes its shuffle data with it, so they go one at a time.
    scaleDown:
      stabilizationWindowSeconds: 300
      policies:
        - {type: Pods, value: 1, periodSeconds: 60}
{{- end }}
