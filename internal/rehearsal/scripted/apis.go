package scripted

func (a answer) messages() (r rendering) {
	u := a.Usage
	message := func(content []object, stop any, output int64) object {
		usage := object{
			"input_tokens":                u.Input,
			"output_tokens":               output,
			"cache_read_input_tokens":     u.CacheRead,
			"cache_creation_input_tokens": u.CacheWrite + u.CacheWrite1h,
			"cache_creation": object{
				"ephemeral_5m_input_tokens": u.CacheWrite,
				"ephemeral_1h_input_tokens": u.CacheWrite1h,
			},
		}
		o := object{
			"id": a.id("msg"), "type": "message", "role": "assistant", "model": a.Model,
			"content": content, "stop_reason": stop, "stop_sequence": nil,
		}
		return a.withUsage(o, "usage", a.withTier(usage, "inference_geo"))
	}
	content := []object{}
	r.body = []event{typed("message_start", object{"message": message(content, nil, min(1, u.Output))})}
	block := func(whole, start, delta object) {
		i := len(content)
		content = append(content, whole)
		r.body = append(r.body,
			typed("content_block_start", object{"index": i, "content_block": start}),
			typed("content_block_delta", object{"index": i, "delta": delta}),
			typed("content_block_stop", object{"index": i}))
	}
	if a.Text != "" {
		delta := object{"type": "text_delta", "text": a.Text}
		block(object{"type": "text", "text": a.Text}, object{"type": "text", "text": ""}, delta)
	}
	for i, c := range a.Calls {
		call := func(input any) object {
			return object{"type": "tool_use", "id": a.callID("toolu", i), "name": c.Name, "input": input}
		}
		delta := object{"type": "input_json_delta", "partial_json": string(c.arguments())}
		block(call(c.arguments()), call(object{}), delta)
	}
	stop := a.finish("end_turn", "tool_use", "max_tokens")
	r.plain = message(content, stop, u.Output)
	last := object{"delta": object{"stop_reason": stop, "stop_sequence": nil}}
	r.closing = []event{
		typed("message_delta", a.withUsage(last, "usage", object{"output_tokens": u.Output})),
		typed("message_stop", object{}),
	}
	return r
}

// prompt is every input token, which is how OpenAI and Gemini count them.
func (u Usage) prompt() int64 { return u.Input + u.CacheRead + u.CacheWrite + u.CacheWrite1h }

// openAI is u as OpenAI reports it. Its two APIs have different names for the counts, in and out.
func (u Usage) openAI(in, out string) object {
	return object{
		in:               u.prompt(),
		out:              u.Output,
		"total_tokens":   u.prompt() + u.Output,
		in + "_details":  object{"cached_tokens": u.CacheRead, "cache_write_tokens": u.CacheWrite + u.CacheWrite1h},
		out + "_details": object{"reasoning_tokens": u.Output / 2},
	}
}

func (a answer) responses() (r rendering) {
	output := []object{}
	response := func(status string) object {
		return object{
			"id": a.id("resp"), "object": "response", "created_at": 1, "model": a.Model,
			"status": status, "output": output,
		}
	}
	r.body = []event{typed("response.created", object{"response": response("in_progress")})}
	item := func(start, whole object, deltas ...event) {
		i := len(output)
		output = append(output, whole)
		r.body = append(r.body, typed("response.output_item.added", object{"output_index": i, "item": start}))
		r.body = append(r.body, deltas...)
		r.body = append(r.body, typed("response.output_item.done", object{"output_index": i, "item": whole}))
	}
	if a.Text != "" {
		message := func(status string, content []object) object {
			return object{
				"type": "message", "id": a.id("msg"), "role": "assistant", "status": status, "content": content,
			}
		}
		text := object{"type": "output_text", "text": a.Text, "annotations": []object{}}
		delta := typed("response.output_text.delta",
			object{"item_id": a.id("msg"), "output_index": 0, "content_index": 0, "delta": a.Text})
		item(message("in_progress", []object{}), message("completed", []object{text}), delta)
	}
	for i, c := range a.Calls {
		call := object{"id": a.callID("fc", i), "call_id": a.callID("call", i), "name": c.Name, "status": "completed"}
		if c.custom() {
			call["type"] = "custom_tool_call"
			call["input"] = c.Input
		} else {
			call["type"] = "function_call"
			call["arguments"] = string(c.arguments())
		}
		if namespace := a.req.namespaces[c.Name]; namespace != "" {
			call["namespace"] = namespace
		}
		item(call, call)
	}
	status := a.finish("completed", "completed", "incomplete")
	usage := a.Usage.openAI("input_tokens", "output_tokens")
	r.plain = a.withUsage(a.withTier(response(status), "service_tier"), "usage", usage)
	if a.capped {
		r.plain["incomplete_details"] = object{"reason": "max_output_tokens"}
	}
	r.closing = []event{typed("response."+status, object{"response": r.plain})}
	return r
}

func (a answer) chat() (r rendering) {
	completion := func(kind string, choices ...object) object {
		o := object{
			"id": a.id("chatcmpl"), "object": kind, "created": 1, "model": a.Model,
			"choices": append([]object{}, choices...),
		}
		return a.withTier(o, "service_tier")
	}
	const chunk = "chat.completion.chunk"
	message := object{"role": "assistant", "content": a.Text}
	var calls []object
	for i, c := range a.Calls {
		call := object{"index": i, "id": a.callID("call", i)}
		if c.custom() {
			call["type"] = "custom"
			call["custom"] = object{"name": c.Name, "input": c.Input}
		} else {
			call["type"] = "function"
			call["function"] = object{"name": c.Name, "arguments": string(c.arguments())}
		}
		calls = append(calls, call)
	}
	if len(calls) > 0 {
		message["tool_calls"] = calls
	}
	finish := a.finish("stop", "tool_calls", "length")
	usage := a.Usage.openAI("prompt_tokens", "completion_tokens")
	choice := object{"index": 0, "message": message, "finish_reason": finish}
	r.plain = a.withUsage(completion("chat.completion", choice), "usage", usage)
	r.body = []event{{data: encode(completion(chunk, object{"index": 0, "delta": message, "finish_reason": nil}))}}
	last := object{"index": 0, "delta": object{}, "finish_reason": finish}
	r.closing = []event{{data: encode(completion(chunk, last))}}
	if a.req.streamUsage {
		r.closing = append(r.closing, event{data: encode(a.withUsage(completion(chunk), "usage", usage))})
	}
	r.closing = append(r.closing, event{data: "[DONE]"})
	return r
}

func (a answer) gemini() (r rendering) {
	chunk := func(parts []object, finish string, output int64) object {
		candidate := object{"index": 0, "content": object{"role": "model", "parts": parts}}
		if finish != "" {
			candidate["finishReason"] = finish
		}
		o := object{"candidates": []object{candidate}, "modelVersion": a.Model, "responseId": a.id("resp")}
		return a.withUsage(o, "usageMetadata", object{
			"promptTokenCount":        a.Usage.prompt(),
			"cachedContentTokenCount": a.Usage.CacheRead,
			"candidatesTokenCount":    output - output/2,
			"thoughtsTokenCount":      output / 2,
			"totalTokenCount":         a.Usage.prompt() + output,
		})
	}
	var parts []object
	if a.Text != "" || len(a.Calls) == 0 {
		parts = append(parts, object{"text": a.Text})
	}
	for _, c := range a.Calls {
		call := object{"name": c.Name, "args": c.arguments()}
		parts = append(parts, object{"functionCall": call, "thoughtSignature": "c2ln"})
	}
	finish := a.finish("STOP", "STOP", "MAX_TOKENS")
	r.plain = chunk(parts, finish, a.Usage.Output)
	r.body = []event{{data: encode(chunk(parts, "", min(1, a.Usage.Output)))}}
	r.closing = []event{{data: encode(chunk([]object{{"text": ""}}, finish, a.Usage.Output))}}
	return r
}
