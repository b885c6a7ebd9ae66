# One large fit on a cluster of its own, which the Dask operator starts and then removes.
# Set the image and the three URLs, and put the store's settings in a secret:
#   kubectl create secret generic dbn-storage --from-env-file=storage.env
apiVersion: kubernetes.dask.org/v1
kind: DaskJob
metadata:
  name: dbn-fit
spec:
  job:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      securityContext: &pod-security
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        # The operator sets DASK_SCHEDULER_ADDRESS, here and on the workers.
        - name: driver
          image: &image registry.example.com/dbn:0.1.0
          args: [dbn, fit, "s3://lake/events", --graph, "s3://lake/graph.csv", --out, "s3://lake/model"]
          env: &patience # New nodes may take minutes to start and to pull the image.
            - {name: DASK_DBN__WORKER_TIMEOUT, value: 10m}
            - {name: DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT, value: 5m}
          envFrom: &storage [{secretRef: {name: dbn-storage}}]
          resources: &small
            requests: {cpu: "1", memory: 2Gi}
            limits: {memory: 2Gi}
          securityContext: &container-security
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
  cluster:
    spec:
      scheduler:
        spec:
          automountServiceAccountToken: false
          securityContext: *pod-security
          containers:
            - name: scheduler
              image: *image
              args: [dask, scheduler, --no-dashboard]
              ports:
                - {name: tcp-comm, containerPort: 8786, protocol: TCP}
                - {name: http-dashboard, containerPort: 8787, protocol: TCP}
              readinessProbe:
                httpGet: {port: http-dashboard, path: /health}
              resources: *small
              securityContext: *container-security
        service:
          type: ClusterIP
          selector: {dask.org/cluster-name: dbn-fit, dask.org/component: scheduler}
          ports:
            - {name: tcp-comm, port: 8786, targetPort: tcp-comm, protocol: TCP}
            - {name: http-dashboard, port: 8787, targetPort: http-dashboard, protocol: TCP}
      worker:
        replicas: 8
        spec:
          automountServiceAccountToken: false
          securityContext: *pod-security
          containers:
            - name: worker
              image: *image
              args: [dask, worker, --name, $(DASK_WORKER_NAME), --nthreads, "2", --no-dashboard]
              env: *patience
              envFrom: *storage
              resources:
                requests: {cpu: "2", memory: 4Gi}
                limits: {memory: 4Gi}
              securityContext: *container-security
---
# Whoever reaches a Dask scheduler or worker can run code on it: admit only this job and the operator.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: dbn-fit
spec:
  podSelector:
    matchLabels: {dask.org/cluster-name: dbn-fit}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {dask.org/cluster-name: dbn-fit}
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: dask-operator}
