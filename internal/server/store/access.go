package store

// AccessChange is the payload of an Access job. With neither Team nor User, anything may have changed.
type AccessChange struct {
	Installation int64 `json:"installation"`
	// Repo is the one repository that the change is about, or 0.
	Repo int64 `json:"repo,omitempty"`
	// Team is the slug of a team of Org whose members have changed.
	Org  string `json:"org,omitempty"`
	Team string `json:"team,omitempty"`
	// AnyTeam is true when the members of teams that are not named may have changed.
	AnyTeam bool `json:"anyTeam,omitempty"`
	// User is the login whose access may have changed. It can only have grown if Joined.
	User   string `json:"user,omitempty"`
	Joined bool   `json:"joined,omitempty"`
}
