# The providers that a machine has until you write a config/runtime.yaml of your own. Choose one with --provider.
active: anthropic
providers:
  anthropic:
    tiers: { fast: claude-haiku-4-5, balanced: claude-sonnet-4-6, reasoning: claude-opus-4-6 }
  openai:
    tiers: { fast: gpt-5.4-nano, balanced: gpt-5.4-mini, reasoning: gpt-5.4 }
