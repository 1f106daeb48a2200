# A CRD with every construct that a generator could get wrong.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: gadgets.odd-things.example.com
spec:
  group: odd-things.example.com
  scope: Namespaced
  names: {kind: Gadget, plural: gadgets}
  versions:
  - name: v1alpha1
    served: true
    storage: false
    deprecated: true
    schema:
      openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        description: "Ends a comment */ early, and a line with \\"
        type: object
        properties:
          apiVersion: {type: string}
          kind: {type: string}
          metadata: {type: object}
          spec:
            type: object
            required: [image]
            properties:
              class: {type: string, description: "A final backslash and a space \\ "}
              default: {type: boolean, description: "A trigraph ??/"}
              x.y: {type: string, description: "One\n#error two\r#error three \u202E four"}
              2fa: {type: boolean}
              linux: {type: string}
              fooBar: {type: string}
              foo_bar: {type: string}
              größe: {type: string}
              "say \"hi\"\\": {type: string}
              unknownFields: {type: string}
              otherFields: {type: string}
              std: {type: string}
              image: {type: string}
              mode: {type: string, enum: ["", Fast, fast, "*", 1x]}
              count: {type: integer, format: int32}
              serial: {type: integer}
              ratio: {type: number}
              since: {type: string, format: date-time}
              key: {type: string, format: byte}
              port: {x-kubernetes-int-or-string: true}
              size: &quantity
                x-kubernetes-int-or-string: true
                pattern: '^[0-9.]+([KMGTPE]i|[mkM])?$'
              note: {type: string, nullable: true}
              tags: &strings {type: array, items: {type: string}}
              gaps: {type: array, items: {type: integer, nullable: true}}
              switches: {type: array, items: {type: boolean}}
              limits: {type: object, additionalProperties: *quantity}
              marker: {type: object}
              anything: {x-kubernetes-preserve-unknown-fields: true}
              plugin:
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  name: {type: string}
              child:
                type: object
                x-kubernetes-embedded-resource: true
                x-kubernetes-preserve-unknown-fields: true
              routes:
                type: array
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [name]
                items:
                  type: object
                  required: [name]
                  properties:
                    name: {type: string}
                    methods: {type: array, items: {type: string}, default: [GET]}
              selector:
                type: object
                properties:
                  matchLabels: {type: object, additionalProperties: {type: string}}
                  matchExpressions:
                    type: array
                    items:
                      type: object
                      required: [key, operator]
                      properties: {key: {type: string}, operator: {type: string}, values: *strings}
          status:
            type: object
            properties:
              conditions:
                type: array
                items:
                  type: object
                  required: [type, status, reason, message, lastTransitionTime]
                  properties: &condition
                    type: {type: string}
                    status: {type: string}
                    reason: {type: string}
                    message: {type: string}
                    observedGeneration: {type: integer, format: int64}
                    lastTransitionTime: {type: string, format: date-time}
              looseConditions:
                type: array
                items: {type: object, required: [type, status], properties: *condition}
