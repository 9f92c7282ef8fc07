apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: master
spec:
  serviceName: troupe
  replicas: 1
  podManagementPolicy: Parallel
  selector:
    matchLabels: { app: troupe, part: master }
  template:
    metadata:
      labels: { app: troupe, part: master }
    spec:
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 90
      securityContext: { runAsUser: 1000, fsGroup: 1000, fsGroupChangePolicy: OnRootMismatch }
      containers:
        - name: troupe
          image: troupe
          imagePullPolicy: IfNotPresent
          args:
            [
              runtime,
              up,
              --join,
              /join/join.json,
              --role,
              "namenode,secondary-namenode,jobtracker,gateway",
            ]
          resources:
            requests: { cpu: "1", memory: 2Gi }
          readinessProbe:
            exec: { command: [runtime, status, --check] }
            periodSeconds: 15
            timeoutSeconds: 10
          livenessProbe:
            tcpSocket: { port: 4222 }
            initialDelaySeconds: 60
          volumeMounts:
            - { name: data, mountPath: /data }
            - { name: join, mountPath: /join, readOnly: true }
      volumes:
        - name: join
          secret: { secretName: troupe-join, defaultMode: 288 } # 0440
  volumeClaimTemplates:
    - metadata: { name: data }
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 10Gi }
