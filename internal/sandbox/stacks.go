package sandbox

import "slices"

// kindAutoRetarget is the event of a pull request whose base was merged away.
const kindAutoRetarget = "automatic_base_change_succeeded"

// stack is a chain of pull requests, bottom first, each based on the one below.
type stack struct {
	ID     int64
	Number int
	Pulls  []int
}

func (p *pull) stack() stack {
	return find(p.repo.Stacks, func(st stack) bool { return slices.Contains(st.Pulls, p.Number) })
}

// finalBase is the branch whose rules p must meet: its stack's base, or its own.
func (p *pull) finalBase() string {
	if st := p.stack(); st.ID != 0 {
		return p.repo.pull(st.Pulls[0]).BaseRef
	}
	return p.BaseRef
}

func stackView(p *pull) object {
	st := p.stack()
	if st.ID == 0 {
		return nil
	}
	return object{
		"id": st.ID, "number": st.Number, "size": len(st.Pulls), "position": slices.Index(st.Pulls, p.Number) + 1,
		"base": object{"ref": p.finalBase(), "sha": p.repo.branch(p.finalBase()).String()},
	}
}

func (s mergeService) createStack(c *call) (any, error) {
	var in struct {
		Pulls []int `json:"pull_requests"`
	}
	if err := c.decode(&in); err != nil {
		return nil, err
	}
	r, pulls := c.repo, each(in.Pulls, c.repo.pull)
	if len(pulls) < 2 {
		return nil, invalid("Stack", "pull_requests", "A stack needs at least two pull requests")
	}
	for i, p := range pulls {
		offStack := p != nil && i > 0 && p.BaseRef != pulls[i-1].HeadRef
		if p == nil || !p.isOpen() || p.headRepo != r || p.stack().ID != 0 || offStack {
			return nil, invalid("Stack", "pull_requests", "Each pull request must be open, unstacked and based on the one before it")
		}
	}
	st := stack{ID: s.nextID(), Number: len(r.Stacks) + 1, Pulls: in.Pulls}
	r.Stacks = append(r.Stacks, st)
	for _, p := range pulls {
		s.pullAPI.emitPull(p, c.who, payload{Action: "stacked"})
	}
	return c.created(object{
		"id": st.ID, "number": st.Number, "node_id": nodeID("PRS", st.ID), "url": r.url + "/stacks/" + itoa(st.Number),
		"base": object{"ref": pulls[0].BaseRef}, "open": true, "created_at": stamp(s.now()), "pull_requests": each(pulls, s.views.pullView),
	})
}

// retarget moves p off a base branch whose own pull request was merged, and
// reports whether there was one.
func (s mergeService) retarget(p *pull, who actor, tip hash) bool {
	below := find(p.repo.Pulls, func(o *pull) bool {
		return !o.Merged.IsZero() && o.headRepo == p.repo && o.HeadRef == p.BaseRef && o.Head == tip
	})
	if below == nil || p.repo.branch(below.BaseRef).IsZero() {
		return false
	}
	s.router.touch(p)
	s.pullAPI.emitPull(p, who, payload{
		Action: "edited", Changes: object{"base": s.pullAPI.setBase(p, who, below.BaseRef, kindAutoRetarget)},
	})
	return true
}
