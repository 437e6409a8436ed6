apiVersion: 1
datasources:
  - name: Prometheus for Waitline
    uid: waitline-prometheus
    type: prometheus
    access: proxy
    url: http://127.0.0.1:9090
