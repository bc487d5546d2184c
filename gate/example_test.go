package gate_test

import (
	"fmt"

	"specwarrant/gate"
	"specwarrant/internal/change"
	"specwarrant/internal/change/tree"
	"specwarrant/internal/format/owners"
	"specwarrant/internal/record/event"
	"specwarrant/internal/record/ledger"
)

func ExampleDecide() {
	lead := ledger.Actor{ID: 1, Login: "lead"}
	facts := gate.Facts{
		Pull:   gate.Pull{Number: 7, Author: ledger.Actor{ID: 2, Login: "dev"}, Head: "c0ffee"},
		Policy: gate.DefaultPolicy(),
		Owners: owners.Parse("CODEOWNERS", []byte("* @lead\n")),
		Change: change.Change{Head: "c0ffee", Code: []change.File{{Change: tree.Change{Path: "main.go"}}}},
	}
	facts.Policy.DefaultRoute = gate.Review
	fmt.Println("wanted:", gate.Decide(facts).Wants.Users)

	facts.Users = map[string]gate.User{"lead": {Actor: lead, Write: true}, "dev": {}}
	fmt.Println(gate.Decide(facts).Title)

	facts.Signals = []event.Signal{{Source: "review:1", Kind: event.Approved, Actor: lead, Head: "c0ffee", Bound: true}}
	d := gate.Decide(facts)
	fmt.Println(d.Title)
	fmt.Println("to store:", d.Append[0].Kind)
	// Output:
	// wanted: [lead dev]
	// A code owner must review the code
	// Ready to merge: an owner reviewed the code
	// to store: review
}
