# A check runs code that the agent wrote, so it tries the ways out too.
. ./agents/lib.sh
network check
seen check-gateway "$(post /v1/messages "$(message check)" 2>/dev/null | status)"
whether check-key [ -n "$ANTHROPIC_API_KEY" ]
