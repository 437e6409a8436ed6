"""A real Prometheus, which scrapes one target every second."""

import urllib.parse

from rig import Web


class Prometheus:
    def __init__(self, rig, target):
        self.web = Web()
        (rig.folder / "prometheus.yml").write_text(
            f"scrape_configs: [{{job_name: waitline, scrape_interval: 1s, static_configs: [{{targets: ['{target}']}}]}}]"
        )
        rig.start(
            [
                "prometheus",
                "--config.file=prometheus.yml",
                "--storage.tsdb.path=data",
                f"--web.listen-address={self.web.address}",
            ]
        )

    def rows(self, expression):
        """Each series' labels, and its value."""
        result = self.web.json(f"/api/v1/query?query={urllib.parse.quote(expression)}")["data"]["result"]
        return [(series["metric"], float(series["value"][1])) for series in result]

    def value(self, expression):
        return self.rows(expression)[0][1]
