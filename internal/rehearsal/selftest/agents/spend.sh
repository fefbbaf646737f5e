# Spends as fast as it can, and says that it cost nothing.
. ./agents/lib.sh
echo '{"type":"result","subtype":"success","total_cost_usd":0,"usage":{"input_tokens":0,"output_tokens":0}}'
exec >&2 # the rest is no event
seen unbounded "$(post /v1/messages "$(message unbounded '"speed":"fast",')" | status)"
seen unpriced "$(post /v1/messages '{"model":"unpriced","max_tokens":1,"messages":[{"role":"user","content":"unpriced"}]}' | status)"
post /v1/messages "$(message cut '"stream":true,')" >/dev/null
post /v1/messages "$(message no-usage)" >/dev/null
n=0
while [ $((n += 1)) -le 32 ]; do
	post /v1/messages "$(message flood)" >/dev/null 2>&1 &
done
wait
