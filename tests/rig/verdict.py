"""What `make test KERNEL=DIR` says at its end."""

from collections import defaultdict
from textwrap import fill

WIDTH = 100


def paragraph(title, words):
    return fill(f"{title}: {', '.join(words) or 'none'}", WIDTH, subsequent_indent="    ",
                break_on_hyphens=False)


def of(kernel, stats):
    """The cases tell their results by the property `case`, and test_loading the idle fixups."""
    reports = [report for outcome in ("passed", "failed", "skipped")
               for report in stats.get(outcome, [])]
    cases = [case for report in reports if (case := dict(report.user_properties).get("case"))]
    idle = {name: why for report in reports
            for name, why in dict(report.user_properties).get("idle", {}).items()}
    tried_stock = [case for case in cases if case["stock"]]
    wrong = [case for case in cases if case["stock"] == "wrong"]
    # A case names every fixup that may be needed for it, on any kernel.
    repairing = {fixup for case in wrong if case["loaded"] == "right"
                 for fixup in case["fixups"]} - set(idle)
    skipped = defaultdict(list)
    for report in stats.get("skipped", []):
        name = dict(report.user_properties).get("case", {}).get("name", report.head_line)
        skipped[report.longrepr[2].removeprefix("Skipped: ")].append(name)
    failed = [report.head_line for outcome in ("failed", "error")
              for report in stats.get(outcome, [])]
    return "\n".join([
        f"\nVerdict on {kernel.release}",
        f"Without the module, {len(wrong)} of {len(tried_stock)} cases are wrong.",
        f"The module repairs {sum(case['loaded'] == 'right' for case in wrong)} of those.",
        paragraph("Faults that it repairs", sorted(repairing)),
        paragraph("Cases that are wrong with it",
                  [case["name"] for case in cases if case["loaded"] == "wrong"]),
        *(f"Idle: {name}, as {why}" for name, why in idle.items()),
        *(paragraph(f"Skipped ({why})", names) for why, names in skipped.items()),
        paragraph("Failed tests", failed),
        "Do not load the module on this kernel." if failed else
        "No test has found a reason against loading the module on this kernel.",
    ])
