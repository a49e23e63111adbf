{{- $role := list . .Values.master }}
apiVersion: v1
kind: Service
metadata:
  name: {{ include "sluice.name" . }}-master
  labels: &labels
    {{- include "sluice.labels" . | nindent 4 }}
    app.kubernetes.io/component: master
spec:
  selector: *labels
  ports:
    - {name: sluice, port: {{ .Values.master.port }}, targetPort: sluice}
    - {name: http, port: {{ .Values.master.httpPort }}, targetPort: http}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ include "sluice.name" . }}-master
  labels: &labels
    {{- include "sluice.labels" . | nindent 4 }}
    app.kubernetes.io/component: master
spec:
  serviceName: {{ include "sluice.name" . }}-master
  replicas: 1
  selector:
    matchLabels: *labels
  template:
    metadata:
      labels: *labels
      annotations:
        {{- include "sluice.scrape" $role | nindent 8 }}
    spec:
      {{- include "sluice.pod" $role | nindent 6 }}
      # The master takes the keys that it finds in its state folder.
      initContainers:
        - name: keys
          {{- include "sluice.container" $role | nindent 10 }}
          command: [sh, -c]
          args:
            - >-
              umask 077 && mkdir -p /var/lib/sluice/state &&
              install -m 0600 /etc/sluice/keys/*.key /var/lib/sluice/state
          volumeMounts:
            - {name: state, mountPath: /var/lib/sluice}
            - {name: keys, mountPath: /etc/sluice/keys, readOnly: true}
      containers:
        - name: master
          {{- include "sluice.container" $role | nindent 10 }}
          {{- include "sluice.probes" $role | nindent 10 }}
          command: [sluice, master]
          args:
            - --state=/var/lib/sluice/state
            - --listen=0.0.0.0:{{ .Values.master.port }}
            - --http=0.0.0.0:{{ .Values.master.httpPort }}
            - --log-format={{ .Values.logFormat }}
            {{- if .Values.master.tlsSecret }}
            - --tls-cert=/etc/sluice/tls/tls.crt
            - --tls-key=/etc/sluice/tls/tls.key
            {{- end }}
            {{- range .Values.master.extraArgs }}
            - {{ quote . }}
            {{- end }}
          ports:
            - {name: sluice, containerPort: {{ .Values.master.port }}}
            - {name: http, containerPort: {{ .Values.master.httpPort }}}
          volumeMounts:
            - {name: state, mountPath: /var/lib/sluice}
            - {name: temporary, mountPath: /tmp}
            {{- if .Values.master.tlsSecret }}
            - {name: tls, mountPath: /etc/sluice/tls, readOnly: true}
            {{- end }}
            {{- if .Values.data.claim }}
            - {name: data, mountPath: {{ quote .Values.data.path }}}
            {{- end }}
      volumes:
        - name: temporary
          emptyDir: {}
        - name: keys
          secret: {secretName: {{ quote .Values.keysSecret }}, defaultMode: 0440}
        {{- with .Values.master.tlsSecret }}
        - name: tls
          secret: {secretName: {{ quote . }}, defaultMode: 0440}
        {{- end }}
        {{- with .Values.data.claim }}
        - name: data
          persistentVolumeClaim: {claimName: {{ quote . }}}
        {{- end }}
  volumeClaimTemplates:
    - metadata:
        name: state
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.master.storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests: {storage: {{ .Values.master.storage }}}
