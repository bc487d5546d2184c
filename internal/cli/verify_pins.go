package cli

import (
	"cmp"
	"context"
	"reflect"

	"specwarrant/internal/change"
	"specwarrant/internal/format/claim"
	"specwarrant/internal/local/checkout"
	"specwarrant/internal/record/ledger"
	"specwarrant/internal/record/warrant"
)

// pinCheck is how a checkout stands to a warrant's pins.
type pinCheck struct {
	pins []ledger.Pin
	base string
	// merged is true when the base holds the same warrant, which ends its pins.
	merged bool
	// changed holds the files whose patch is not the pinned one.
	changed []string
}

// checkPins compares a warrant's pins with the working tree at root. It needs git only if there are any.
func checkPins(ctx context.Context, root, base string, signed warrant.Statement, keys []string) (check pinCheck, err error) {
	if signed.Tests == nil || len(signed.Tests.Pins) == 0 {
		return check, nil
	}
	work, err := checkout.Load(ctx, root, checkout.Options{Base: base})
	if err != nil {
		return check, err
	}
	defer func() { err = cmp.Or(work.Close(), err) }()
	check = pinCheck{pins: signed.Tests.Pins, base: work.Base.Name}
	path := claim.Path(signed.Claim)
	files, err := work.FilesAt(ctx, work.Base.Commit, path)
	if err != nil {
		return check, err
	}
	// A claim or a warrant that is absent or broken there shows no merge.
	onBase, _ := claim.Parse(path, files[path].Data)
	signedOnBase, _ := warrant.Verify(onBase.Warrant, keys)
	check.merged = reflect.DeepEqual(signedOnBase, signed)
	if check.merged {
		return check, nil
	}
	now, err := change.TestPins(ctx, work, work.Diff)
	if err != nil {
		return check, err
	}
	patches := map[string]string{}
	for _, pin := range now {
		patches[pin.Path] = pin.Patch
	}
	for _, pin := range check.pins {
		if patches[pin.Path] != pin.Patch {
			check.changed = append(check.changed, pin.Path)
		}
	}
	return check, nil
}

func (c pinCheck) describe(out *screen) {
	if c.merged {
		out.linef("  Tests      not compared: their pins ended when the work was merged into %s", c.base)
		return
	}
	for _, pin := range c.pins {
		out.linef("  Test       %s, as approved", pin.Path)
	}
}
