// Package checkrun is the state machine of a pull request's check run. It does
// no I/O: it plans the writes from what is shown and what is wanted.
//
// A write can take effect and still fail, so a caller takes a Plan, calls
// Record.Begin, stores the record, writes to GitHub, and then calls Confirm or
// Fail. A success is thus on record before it can be on GitHub.
//
//	State        Meaning                                        posted  green
//	Unconfirmed  no write is known to have arrived              no      no
//	MaybeGreen   the same, and a success may be showing         no      yes
//	Green        GitHub took our success                        yes     yes
//	NotGreen     GitHub took a run that is no success           yes     no
//	Yielded      another pull request on the head owns the run  yes     no
//
//	Event                                                Next state
//	a success is about to be posted                      MaybeGreen
//	another verdict is about to be posted                MaybeGreen from Green or MaybeGreen, else Unconfirmed
//	a fault notice is about to be posted                 MaybeGreen if it revokes a success, else Unconfirmed
//	GitHub takes the write                               Green for a success, else NotGreen
//	the write fails                                      the same
//	a rate limit refuses a success                       MaybeGreen if one may have shown before, else Unconfirmed
//	a worse pull request has the same head               Yielded
//	the head or check name changes                       MaybeGreen on a stale success, else Unconfirmed
//	the pull request closes                              Unconfirmed
package checkrun
