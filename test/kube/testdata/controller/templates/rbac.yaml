{{- if .Values.rbac.create }}
{{- $name := printf "%s%s" (include "name" .) .Values.rbac.suffix }}
{{- $clusterName := .Values.rbac.clusterName | default $name }}
{{- $groups := dict "endpointslices" "discovery.k8s.io" "ingresses" "networking.k8s.io" }}
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}
rules:
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: {{ toJson .Values.rbac.leaseVerbs }}
  {{- with .Values.rbac.leaseName }}
  resourceNames: [{{ . }}]
  {{- end }}
- {apiGroups: [""], resources: [secrets], verbs: [get, list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}}
{{- include "subjects" . }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- if .Values.rbac.aggregate }}
  name: {{ $clusterName }}-part
  labels: {part-of: {{ ternary $clusterName "nothing" .Values.rbac.labelled }}}
  {{- else }}
  name: {{ $clusterName }}
  {{- end }}
rules:
{{- range .Values.rbac.reads }}
- {apiGroups: ["{{ get $groups . }}"], resources: [{{ . }}], verbs: [get, list, watch]}
{{- end }}
{{- if .Values.rbac.aggregate }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $clusterName }}
aggregationRule:
  clusterRoleSelectors:
  - matchLabels: {part-of: {{ $clusterName }}}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $clusterName }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $clusterName }}}
{{- include "subjects" . }}
{{- end }}
