"""What the files in `dashboards/` are made from. To rebuild them: python -m dashboards.source"""

import json

import yaml

from dashboards.source import alerts, grafana_boards, signoz_boards


def files() -> dict[str, str]:
    """The text of each generated file, by its path under `dashboards/`."""
    documents = {f"signoz/dashboards/{board['name']}.json": board for board in signoz_boards.ALL}
    documents |= {f"grafana/{board['uid']}.json": board for board in grafana_boards.ALL}
    documents |= {f"signoz/alerts/{rule.key}.json": rule.for_signoz() for rule in alerts.ALL}
    texts = {path: json.dumps(document, indent=2) + "\n" for path, document in documents.items()}
    group = {"name": "hermes", "rules": [rule.for_prometheus() for rule in alerts.ALL]}
    rules = yaml.safe_dump({"groups": [group]}, sort_keys=False, width=1000)
    return {**texts, "prometheus/rules.yml": f"# Made from ../source/alerts.py.\n{rules}"}
