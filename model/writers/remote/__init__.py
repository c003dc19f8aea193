"""The second writer: a large model of the user's own, behind OpenAI's chat API. See docs/writer.md."""
