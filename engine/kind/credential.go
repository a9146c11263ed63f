package kind

// Credential is an argument, or a field in one, that only gives access, as a password does.
//
// It is hidden wherever a secret is. Unlike other secrets, it does not make the block's result or diff sensitive.
// The kind promises that what it finds and does owes nothing else to it.
type Credential string

// OnlyGivesAccess marks the type for the engine.
func (Credential) OnlyGivesAccess() {}

// MarshalJSON implements json.Marshaler, so that no output or undo data can hold one.
func (Credential) MarshalJSON() ([]byte, error) { return []byte(`""`), nil }
