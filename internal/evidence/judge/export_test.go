package judge

// NewAsIfAtOpenAI takes a scripted server for OpenAI's own.
func NewAsIfAtOpenAI(model string, c Config) (*Reviewer, error) {
	r, err := New(c)
	if err != nil {
		return nil, err
	}
	e, err := newEndpoint("openai", r.config)
	e.servesResponses = true
	r.open = openAIChats(model, r.config, e)
	return r, err
}
