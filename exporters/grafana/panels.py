"""A short way to say a dashboard, on Grafana's Foundation SDK."""

import json
from collections.abc import Callable
from dataclasses import dataclass

from grafana_foundation_sdk.builders import common, dashboard, prometheus, stat, table, timeseries
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models.common import BigValueGraphMode, LegendDisplayMode, LegendPlacement
from grafana_foundation_sdk.models.dashboard import (
    DashboardLinkType,
    DataSourceRef,
    DataTransformerConfig,
    DynamicConfigValue,
    Threshold,
    ThresholdsMode,
    VariableRefresh,
)
from grafana_foundation_sdk.models.prometheus import PromQueryFormat

SOURCE = DataSourceRef(type_val="prometheus", uid="${source}")
WIDTH = 24


@dataclass
class Panel:
    title: str
    query: str
    unit: str
    meaning: str
    legend: str = ""
    # Of a number: its colour, and then each value from which it has another.
    colour: str = "text"
    steps: tuple[tuple[float, str], ...] = ()


def number(panel: Panel) -> stat.Panel:
    # Without thresholds of its own, Grafana shows all from 80 up in red, and the rest in green.
    steps = [Threshold(None, panel.colour), *(Threshold(value, colour) for value, colour in panel.steps)]
    return (
        stat.Panel()
        .thresholds(dashboard.ThresholdsConfig().mode(ThresholdsMode.ABSOLUTE).steps(steps))
        .graph_mode(BigValueGraphMode.NONE)
        .height(4)
        .with_target(prometheus.Dataquery().expr(panel.query).instant())
    )


def graph(panel: Panel) -> timeseries.Panel:
    legend = (
        common.VizLegendOptions()
        .show_legend(True)
        .display_mode(LegendDisplayMode.LIST)
        .placement(LegendPlacement.BOTTOM)
    )
    return (
        timeseries.Panel()
        .min(0)
        .height(8)
        .legend(legend)
        .with_target(prometheus.Dataquery().expr(panel.query).legend_format(panel.legend or panel.title))
    )


def listing(panel: Panel) -> table.Panel:
    """A row for each series. The legend names the column of values."""
    columns = {"excludeByName": {"Time": True}, "renameByName": {"Value": panel.legend}}
    return (
        table.Panel()
        .height(8)
        .with_target(prometheus.Dataquery().expr(panel.query).instant().format(PromQueryFormat.TABLE))
        .with_transformation(DataTransformerConfig(id_val="organize", options=columns))
        .sort_by([common.TableSortByFieldState().display_name(panel.legend).desc(True)])
    )


KINDS: dict[str, Callable[[Panel], stat.Panel | timeseries.Panel | table.Panel]] = {
    "number": number,
    "graph": graph,
    "listing": listing,
}


def render(name: str, title: str, rows: list[tuple[str, list[Panel]]], jobs: str = "") -> str:
    """Each row has panels of one kind. `jobs` is the query for a choice of job."""
    board = (
        dashboard.Dashboard(f"Waitline: {title}")
        .uid(f"waitline-{name}")
        .tags(["waitline"])
        .refresh("10s")
        .time("now-1h", "now")
        .link(dashboard.DashboardLink("Waitline").type(DashboardLinkType.DASHBOARDS).tags(["waitline"]).keep_time(True))
        .with_variable(dashboard.DatasourceVariable("source").label("Prometheus").type("prometheus"))
    )
    if jobs:
        choice = (
            dashboard.QueryVariable("job_id").label("Job").datasource(SOURCE).query(f"label_values({jobs}, job_id)")
        )
        board.with_variable(choice.refresh(VariableRefresh.ON_TIME_RANGE_CHANGED))
    for kind, panels in rows:
        for panel in panels:
            made = (
                KINDS[kind](panel)
                .title(panel.title)
                .description(panel.meaning)
                .datasource(SOURCE)
                .span(WIDTH // len(panels))
            )
            unit = [DynamicConfigValue(id_val="unit", value=panel.unit)]
            # A unit on a whole table would also turn job ids into numbers.
            board.with_panel(made.override_by_name(panel.legend, unit) if kind == "listing" else made.unit(panel.unit))
    return json.dumps(json.loads(JSONEncoder().encode(board.build())), indent=1, sort_keys=True) + "\n"
