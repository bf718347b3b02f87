# Checked against Kubernetes' schemas, but not yet applied to a cluster. Bring your own image,
# Redis or Valkey, and ingress, and edit config.json. Then:
#
#   kubectl create secret generic toolfold --from-literal=TOOLFOLD_STORE=redis://... \
#     --from-literal=TOOLFOLD_SECRET=$(openssl rand -hex 32) \
#     --from-literal=TOOLFOLD_ENCRYPTION_KEY=$(openssl rand -hex 32) \
#     --from-literal=TOOLFOLD_METRICS_TOKEN=$(openssl rand -hex 32)
#   kubectl apply -k deploy/kubernetes
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [gateway.yaml]
images:
  - name: toolfold
    newTag: 0.1.0
# Each edit gives the map a new name, which restarts the replicas one by one.
configMapGenerator:
  - name: toolfold
    files: [config.json]
