# An OpenAPI v3 document whose schemas refer to each other, and to those of Kubernetes.
openapi: 3.0.0
paths:
  /apis/forest.k8s.io/v1beta1/trees/{name}:
    get:
      x-kubernetes-group-version-kind: &tree {group: forest.k8s.io, version: v1beta1, kind: Tree}
components:
  schemas:
    com.example.forest.v1beta1.Tree:
      type: object
      x-kubernetes-group-version-kind: [*tree]
      properties:
        spec:
          default: {}
          allOf: [{$ref: "#/components/schemas/com.example.forest.v1beta1.Branch"}]
    com.example.forest.v1beta1.Branch:
      type: object
      properties:
        forks: {type: array, items: {$ref: "#/components/schemas/com.example.forest.v1beta1.Branch"}}
        nest: {$ref: "#/components/schemas/com.example.forest.v1beta1.Nest"}
    com.example.forest.v1beta1.Nest:
      type: object
      properties:
        perch: {$ref: "#/components/schemas/com.example.forest.v1beta1.Branch"}
        owner: {$ref: "#/components/schemas/io.k8s.api.core.v1.ObjectReference"}
    io.k8s.api.core.v1.ObjectReference: {type: object}
