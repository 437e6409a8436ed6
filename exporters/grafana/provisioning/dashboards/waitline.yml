apiVersion: 1
providers:
  - name: waitline
    folder: Waitline
    type: file
    options:
      path: /usr/share/waitline/grafana/dashboards
