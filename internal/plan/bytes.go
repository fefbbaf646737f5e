package plan

// Bytes returns the file that the plan was read from.
func (p *Plan) Bytes() []byte { return p.apply(nil) }
