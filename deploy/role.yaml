# All that the operator's kubectl needs in the namespace of dagmux's pods. See docs/clusters.md.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: dagmux
rules:
  # `kubectl exec` gets the pod before it connects.
  - apiGroups: [""]
    resources: [pods]
    verbs: [create, list, get, delete]
  # kubectl opens a WebSocket with `get`, and falls back to SPDY with `create`. Newer servers ask for both.
  - apiGroups: [""]
    resources: [pods/exec]
    verbs: [create, get]
