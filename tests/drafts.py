"""A model's drafts, one that passes the gate and one that does not."""

GOOD = "The page is slow to settle."


LIE = "It fails 4242 times a day."


def draft(explanation=GOOD, **changes):
    return {
        "cause": "needs_review",
        "facts": ["F1"],
        "explanation": explanation,
        "next_step": "Read the trace.",
        **changes,
    }
