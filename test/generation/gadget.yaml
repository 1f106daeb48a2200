# Values that a plain struct would write back differently.
apiVersion: odd-things.example.com/v1
kind: Gadget
metadata: {name: odd, namespace: default}
spec:
  class: a
  default: false
  x.y: b
  2fa: true
  linux: c
  fooBar: d
  foo_bar: e
  größe: f
  "say \"hi\"\\": g
  unknownFields: h
  otherFields: i
  std: ""
  image: ""
  count: 0
  serial: 9223372036854775807
  ratio: 9007199254740993
  since: "2024-01-02T03:04:05.250+02:00"
  key: AP8=
  port: 0
  size: 1.5Gi
  note: null
  tags: []
  gaps: [1, null, 0]
  switches: [false, true]
  limits: {cpu: 2, memory: 1024Mi}
  marker: {}
  anything: [{deep: null}, 0.1]
  plugin: {name: p, level: 3, none: {}}
  child: {apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {}}
  routes: [{name: a, methods: []}]
  selector: {matchLabels: {}, matchExpressions: [{key: k, operator: Exists, values: []}]}
