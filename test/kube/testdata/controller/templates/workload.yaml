{{- if .Values.serviceAccount.create }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "account" . }}
  {{- if .Values.serviceAccount.hook }}
  annotations: {helm.sh/hook: "pre-install,pre-upgrade"}
  {{- end }}
{{- end }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "name" . }}
spec:
  replicas: {{ .Values.replicas }}
  strategy: {type: {{ .Values.strategy }}}
  selector:
    matchLabels: {app: {{ include "name" . }}}
  template:
    metadata:
      labels: {app: {{ include "name" . }}, build: "{{ .Values.build }}"}
    spec:
      serviceAccountName: {{ .Values.serviceAccount.podsUse | default (include "account" .) }}
      containers:
      - {name: controller, image: "controller:{{ .Values.image }}"}
