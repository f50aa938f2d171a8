{{/* The baseline as YAML. Text is kept as it was given, with its comments. */}}
{{- define "podmend.baseline" -}}
{{- $given := kindIs "string" .Values.baseline | ternary .Values.baseline (.Values.baseline | default (dict "version" 1)) -}}
{{- $text := kindIs "string" $given | ternary $given (toYaml $given) -}}
{{- with (fromYaml $text).Error -}}
{{- fail (printf "baseline is not a YAML map (the chart does not take TOML): %s" .) -}}
{{- end -}}
{{- if not (regexMatch `(?m)^[^#\r\n]*[:{]` ($text | replace "\r" "\n")) -}}
{{- fail "baseline is empty, which would take every rule away; for the built-in defaults, write `version: 1` in it" -}}
{{- end -}}
{{- $text -}}
{{- end }}

{{/*
The baseline as JSON, for the templates that must read it as podmend does. Helm alone would take an empty first
document for the whole, and would let a merge key beat the keys before it, so merges are left to podmend.key.
*/}}
{{- define "podmend.baselineTree" -}}
{{- $text := regexReplaceAll `<<([ \t]*:)` (include "podmend.baseline" .) "podmendMerge${1}" -}}
{{- $documents := list -}}
{{- range regexSplit `(?m)^---` $text -1 -}}
{{- with fromYaml . }}{{ if not (hasKey . "Error") }}{{ $documents = append $documents . }}{{ end }}{{ end -}}
{{- end -}}
{{- if gt (len $documents) 1 }}{{ fail "baseline is more than one YAML document" }}{{ end -}}
{{- first $documents | default dict | toJson -}}
{{- end }}

{{/* For (list MAP KEY): {"value": ...} if the map has the key, itself or through a merge, and otherwise {}. */}}
{{- define "podmend.key" -}}
{{- $map := first . }}{{ $key := last . }}{{ $found := dict -}}
{{- if kindIs "map" $map -}}
{{- if hasKey $map $key -}}
{{- $found = dict "value" (get $map $key) -}}
{{- else if hasKey $map "podmendMerge" -}}
{{- range kindIs "slice" $map.podmendMerge | ternary $map.podmendMerge (list $map.podmendMerge) -}}
{{- $found = $found | default (include "podmend.key" (list . $key) | fromJson) -}}
{{- end -}}
{{- end -}}
{{- end -}}
{{- toJson $found -}}
{{- end }}

{{/* For (list MAP KEY): not empty if podmend takes that flag to be on. */}}
{{- define "podmend.flag" -}}
{{- $value := (include "podmend.key" . | fromJson).value -}}
{{- if kindIs "bool" $value -}}
{{- if $value }}true{{ end -}}
{{- else if has (toString $value | lower) (list "y" "yes" "on") -}}
true
{{- else if not (or (kindIs "invalid" $value) (has (toString $value | lower) (list "n" "no" "off"))) -}}
{{- fail (printf "baseline: %s is %s; give true or false" (last .) (toJson $value)) -}}
{{- end -}}
{{- end }}

{{/* Renders the additional RBAC rules that the baseline file needs as a YAML list, or nothing if it needs none. */}}
{{- define "podmend.baselineRights" -}}
{{- $baseline := include "podmend.baselineTree" . | fromJson -}}
{{- $presets := .Files.Get "preset-rights.yaml" | fromYaml -}}
{{- $reads := list -}}
{{- range (include "podmend.key" (list $baseline "presets") | fromJson).value -}}
{{- $reads = concat $reads (get $presets . | default list) -}}
{{- end -}}
{{- range (include "podmend.key" (list $baseline "sources") | fromJson).value -}}
{{- $resource := (include "podmend.key" (list . "resource") | fromJson).value -}}
{{- $reads = append $reads (dict "resource" ($resource | default "") "verbs" (list "get" "list" "watch")) -}}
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
{{- if include "podmend.flag" (list $baseline "resizeInPlace") }}
- apiGroups: [""]
  resources: [pods/resize, pods/status]
  verbs: [patch]
{{- end }}
{{- end }}

{{/* Not empty if a rule asks for templates to be mended. */}}
{{- define "podmend.mendsTemplates" -}}
{{- $baseline := include "podmend.baselineTree" . | fromJson -}}
{{- range (include "podmend.key" (list $baseline "rules") | fromJson).value -}}
{{- include "podmend.flag" (list . "templates") -}}
{{- end -}}
{{- end }}
