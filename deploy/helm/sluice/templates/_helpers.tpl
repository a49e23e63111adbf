{{- define "sluice.name" -}}
{{ contains "sluice" .Release.Name | ternary .Release.Name (print .Release.Name "-sluice") | trunc 44 | trimSuffix "-" }}
{{- end }}

{{- define "sluice.labels" -}}
app.kubernetes.io/name: sluice
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* The rest take a list of the chart's context and the values of the master or the worker. */}}

{{- define "sluice.scrape" -}}
{{- $role := last . -}}
prometheus.io/scrape: "true"
prometheus.io/port: {{ $role.httpPort | quote }}
prometheus.io/scheme: {{ empty $role.tlsSecret | ternary "http" "https" }}
{{- end }}

{{- define "sluice.pod" -}}
{{- $values := (first .).Values -}}
{{- $role := last . -}}
automountServiceAccountToken: false
enableServiceLinks: false
imagePullSecrets: {{ toJson $values.image.pullSecrets }}
nodeSelector: {{ toJson $role.nodeSelector }}
tolerations: {{ toJson $role.tolerations }}
securityContext:
  runAsNonRoot: true
  runAsUser: {{ int $values.userId }}
  runAsGroup: {{ int $values.userId }}
  fsGroup: {{ int $values.userId }}
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
{{- end }}

{{- define "sluice.container" -}}
{{- $image := (first .).Values.image -}}
image: {{ print $image.repository ":" (default (first .).Chart.AppVersion $image.tag) | quote }}
imagePullPolicy: {{ $image.pullPolicy }}
resources: {{ toJson (last .).resources }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{- define "sluice.probes" -}}
{{- $scheme := empty (last .).tlsSecret | ternary "HTTP" "HTTPS" -}}
startupProbe:
  httpGet: {path: /healthz, port: http, scheme: {{ $scheme }}}
  periodSeconds: 2
  failureThreshold: 150
livenessProbe:
  httpGet: {path: /healthz, port: http, scheme: {{ $scheme }}}
  timeoutSeconds: 10
readinessProbe:
  httpGet: {path: /readyz, port: http, scheme: {{ $scheme }}}
  timeoutSeconds: 10
{{- end }}
