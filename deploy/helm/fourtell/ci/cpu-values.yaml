image: {repository: "registry.example.com/fourtell-{image}"}
existingSecret: fourtell
networkPolicy:
  database: [{ipBlock: {cidr: 10.1.0.0/24}}]
  gatewayFrom: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: ingress}}}]
