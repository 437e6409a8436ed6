import re

from rig import ROOT


def all_blocks(page):
    """Pairs of a language and a text."""
    return re.findall(r"^```(\w*)\n(.*?)^```", (ROOT / page).read_text(), re.MULTILINE | re.DOTALL)


def shape(report):
    """The labels of a report or a comparison, and its findings' sentences without their numbers."""
    labels = re.findall(
        r"^(Waitline:|Time|Finding|Verdict|Before|After|Length|Foreseen|Went|Came)\s", report, re.MULTILINE
    )
    sentences = re.findall(r"^(?:Finding|Went) +(.*?\.)$", report, re.MULTILINE | re.DOTALL)
    masked = [re.sub(r"\d[\d.]*( m?s\b)?", "N", " ".join(sentence.split())) for sentence in sentences]
    return labels, masked, re.findall(r"waitline explain \w+", report)[:1]


def blocks(page, language):
    """The manual's "sh" blocks run anywhere. Its "bash" blocks need Slurm or systemd, and the slow tests run them."""
    return [text for found, text in all_blocks(page) if found == language]
