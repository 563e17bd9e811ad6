# One whole image for every process.
image: {repository: registry.example.com/fourtell}
existingSecret: fourtell
triton: {enabled: false}
defaults: {replicas: 1, autoscaling: {enabled: false}}
networkPolicy: {enabled: false}
