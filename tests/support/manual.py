import re

from rig import ROOT


def blocks(page, language):
    """The manual's "sh" blocks run anywhere. Its "bash" blocks need Slurm or systemd, and the slow tests run them."""
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.MULTILINE | re.DOTALL)
