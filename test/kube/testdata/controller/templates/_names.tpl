{{- define "name" }}{{ .Values.name | default .Release.Name }}{{ end }}
{{- define "account" }}{{ .Values.serviceAccount.name | default (include "name" .) }}{{ end }}
{{- define "subjects" }}
subjects:
- kind: ServiceAccount
  name: {{ include "account" . }}
  namespace: {{ .Values.rbac.subjectNamespace | default .Release.Namespace }}
{{- end }}
