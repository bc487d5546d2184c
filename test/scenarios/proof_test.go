package scenarios

import "errors"

var proofCommands = map[string]command{
	// ci does what the workflow would: it runs the prover on the head, and uploads proof.json whatever it says.
	// Its error is the prover's.
	"ci": func(w *world, _ []string) error {
		pull := w.pull()
		w.ts.Check(w.git("dev", "fetch", "-q", "origin"))
		w.ts.Check(w.git("dev", "checkout", "-q", "-f", "--detach", pull.GetHead().GetSHA()))
		body := w.ts.MkAbs("body.md")
		w.ts.Check(writeFile(body, []byte(pull.GetBody())))
		const inClone = `cd "$1" && specwarrant prove --body-file "$2" --out "$3"`
		proved := w.ts.Exec("sh", "-c", inClone, "sh", w.clone(), body, w.ts.MkAbs("proof.json"))
		return errors.Join(proved, judgeCommands["upload"](w, []string{"proof", "proof.json"}))
	},
}
