"""Token estimates. Bedrock cannot count tokens for an inference profile."""

# Skillkeep's own prompt and its tools, without the sandbox's. A test holds this to their size.
PROMPT_OVERHEAD = 1_050
SHORTEST_ANSWER = 64
# How many of a skill's file names the prompt lists.
LISTED_FILES = 40


def estimate(text: str) -> int:
    """Estimates 3.5 bytes a token, which counts a little high for English and fits Chinese."""
    return (2 * len(text.encode(errors="replace")) + 6) // 7
