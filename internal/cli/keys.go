package cli

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/spf13/cobra"

	"specwarrant/config"
	"specwarrant/internal/record/warrant"
)

const signingKeySetting = "SPECWARRANT_SIGNING_KEY_FILE"

func keysCommand() *cobra.Command {
	var asPEM bool
	var keyFile string
	cmd := &cobra.Command{
		Use:   "keys",
		Short: "Print the App's public keys, the current one first",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			keys, err := publicKeys(cmd, keyFile)
			if err != nil {
				return err
			}
			if asPEM {
				return printPEM(cmd, keys)
			}
			return printKeys(cmd, keys)
		},
	}
	addDataFlag(cmd)
	cmd.Flags().BoolVar(&asPEM, "pem", false, "print them as PEM, which cosign and OpenSSL take")
	cmd.Flags().StringVar(&keyFile, "key", "", "`FILE` with public keys to print, in place of the server's")
	cmd.AddCommand(&cobra.Command{
		Use:   "rotate",
		Short: "Make a new signing key, and keep old warrants valid",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			settings, err := settingsOf(cmd)
			if err != nil {
				return err
			}
			if file := settings.SigningKeyFile; file != "" {
				return fmt.Errorf("the server signs with %s: put a new Ed25519 key at the top of %s, and keep the old ones below it",
					signingKeySetting, file)
			}
			if _, err := existingKeyring(settings); err != nil {
				return err
			}
			ring, err := warrant.Rotate(settings.Data)
			if err != nil {
				return err
			}
			cmd.PrintErrf("Add the first key to `keys` in each %s, then restart the server to sign with it.\n", config.PolicyPath)
			return printKeys(cmd, ring.Public())
		},
	})
	return cmd
}

// existingKeyring finds the keys that the server signs with. It never makes
// one: a key made in a mistyped folder would be trusted and sign nothing.
func existingKeyring(settings config.Settings) (*warrant.Keyring, error) {
	if settings.SigningKeyFile != "" {
		return parseInput(settings.SigningKeyFile, warrant.FromPEM)
	}
	if settings.DatabaseURL != "" {
		return nil, fmt.Errorf("with SPECWARRANT_DATABASE_URL the server signs with %s: set that too", signingKeySetting)
	}
	ring, err := warrant.Load(settings.Data)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s holds no signing key: give --data the folder that `specwarrant serve` uses, "+
			"where it makes one when it first starts", settings.Data)
	}
	return ring, err
}

func publicKeys(cmd *cobra.Command, keyFile string) ([]string, error) {
	if keyFile != "" {
		return readKeys(keyFile)
	}
	settings, err := settingsOf(cmd)
	if err != nil {
		return nil, err
	}
	ring, err := existingKeyring(settings)
	if err != nil {
		return nil, err
	}
	return ring.Public(), nil
}

func printPEM(cmd *cobra.Command, keys []string) error {
	var out screen
	for _, key := range keys {
		block, err := warrant.PublicPEM(key)
		if err != nil {
			return err
		}
		out.Write(block)
	}
	return out.show(cmd.OutOrStdout())
}

func printKeys(cmd *cobra.Command, keys []string) error {
	var out screen
	for _, key := range keys {
		out.linef("%s", key)
	}
	return out.show(cmd.OutOrStdout())
}
