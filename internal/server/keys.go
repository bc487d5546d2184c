package server

import (
	"encoding/json"
	"net/http"
	"slices"

	"specwarrant/config"
	"specwarrant/internal/record/warrant"
)

// KeysPath is where the public keys are served.
const KeysPath = "/.well-known/specwarrant/keys.json"

// serveKeys lists the keys that the server started with, and then any that a rotation has
// stored since. The server signs with such a key only after a restart, but an export does at once.
func (s *Server) serveKeys(signing *warrant.Keyring, settings config.Settings) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		keys := signing.Public()
		stored, err := keysFromFile(settings)
		if stored == nil && err == nil {
			stored, err = warrant.Load(settings.Data)
		}
		if err != nil {
			s.log.WithError(err).Warn("cannot read the stored signing keys, so only those from the start are listed")
			stored = signing
		}
		for _, key := range stored.Public() {
			if !slices.Contains(keys, key) {
				keys = append(keys, key)
			}
		}
		w.Header().Set("Content-Type", "application/json")
		s.answered(json.NewEncoder(w).Encode(struct {
			Keys []string `json:"keys"`
		}{keys}))
	}
}
