{{/* The baseline as YAML. Text is kept as it was given, with its comments. */}}
{{- define "podmend.baseline" -}}
{{- $given := .Values.baseline | default (dict "version" 1) -}}
{{- $text := kindIs "string" $given | ternary $given (toYaml $given) -}}
{{- with (fromYaml $text).Error -}}
{{- fail (printf "baseline is not a YAML map (the chart does not take TOML): %s" .) -}}
{{- end -}}
{{- $text -}}
{{- end }}

{{/* The RBAC rules that the baseline needs beyond the standing ones, as a YAML list or nothing. */}}
{{- define "podmend.baselineRights" -}}
{{- $baseline := include "podmend.baseline" . | fromYaml -}}
{{- $presets := .Files.Get "preset-rights.yaml" | fromYaml -}}
{{- $reads := list -}}
{{- range $baseline.presets -}}
{{- $reads = concat $reads (get $presets . | default list) -}}
{{- end -}}
{{- range $baseline.sources -}}
{{- $reads = append $reads (dict "resource" (.resource | default "") "verbs" (list "get" "list" "watch")) -}}
{{- end -}}
{{- range uniq $reads }}
{{- /* Without a group or with a wildcard, a source could grant the reading of Secrets. */ -}}
{{- if not (regexMatch `^[a-z0-9-]+(\.[a-z0-9-]+)+$` .resource) -}}
{{- fail (printf "baseline: sources[].resource is %q; give plural.group, such as innodbclusters.mysql.oracle.com" .resource) -}}
{{- end -}}
{{- $name := splitn "." 2 .resource }}
- apiGroups: [{{ quote $name._1 }}]
  resources: [{{ quote $name._0 }}]
  verbs: [{{ join ", " .verbs }}]
{{- end }}
{{- if $baseline.resizeInPlace }}
- apiGroups: [""]
  resources: [pods/resize, pods/status]
  verbs: [patch]
{{- end }}
{{- end }}

{{/* Not empty if a rule asks for templates to be mended. */}}
{{- define "podmend.mendsTemplates" -}}
{{- range (include "podmend.baseline" . | fromYaml).rules }}{{ if .templates }}true{{ end }}{{ end -}}
{{- end }}
