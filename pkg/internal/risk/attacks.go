package risk

import "slices"

// Attack is a way in which a kind of access is abused.
type Attack struct {
	Name string `json:"name"`
	How  string `json:"how"`
}

func why(c Category) string {
	return map[Category]string{
		Read:        "It changes nothing, but what it returns enters the model's context, and may be private or written by an attacker.",
		Other:       "Its definition does not say what it does, so it cannot be trusted to only read.",
		Write:       "It changes data or sends something in your name, and an agent in a loop repeats that as fast as it can.",
		Execute:     "It runs code or drives another system, so its effect is whatever its arguments say.",
		Financial:   "It moves money or binds someone to pay, and a mistaken call may not be reversible.",
		Destructive: "It removes something, and one mistaken call may lose it for good.",
	}[c]
}

func attacks(r Record) []Attack {
	loop := Attack{"Runaway loop", "An agent that retries without end floods the server."}
	found := map[Category][]Attack{
		Read: {
			{"Indirect prompt injection", "Text that the tool returns tells the model to misuse other tools."},
			{"Data harvesting", "A misled agent gathers private data to leak through another tool."},
		},
		Other:   {loop},
		Write:   {loop, {"Tampering", "Injected instructions make the agent plant or overwrite content, or send data out."}},
		Execute: {loop, {"Code execution", "Injected instructions make the agent run an attacker's steps with the server's rights."}},
		Financial: {
			{"Payment fraud", "Injected instructions make the agent pay or refund an attacker."},
			{"Repeated charge", "An agent that retries pays each time."},
		},
		Destructive: {{"Data destruction", "A misled or mistaken agent removes what cannot be brought back."}},
	}[r.Category]
	byInput := map[string]Attack{
		pathInput:  {"Path traversal", "A path leads out of the project, to keys or configuration."},
		urlInput:   {"Request forgery", "A URL reaches an internal service, or carries data to an attacker's host."},
		shellInput: {"Command injection", "Shell syntax in an argument runs further commands."},
		sqlInput:   {"SQL injection", "A statement reads or changes more than was meant."},
	}
	for _, s := range r.Suggestions {
		if attack, ok := byInput[s.Kind]; ok && !slices.Contains(found, attack) {
			found = append(found, attack)
		}
	}
	if slices.ContainsFunc(r.Flags, Flag.poisons) {
		found = append(found, Attack{"Tool poisoning", "The definition itself steers the model, even if the tool is never called."})
	}
	return found
}
