package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"specwarrant/internal/format/coverage"
	"specwarrant/internal/format/spec"
	"specwarrant/internal/format/text"
)

// verifyRequest is hoyeon's VerifyRequest. The spec lies beside the plan.
type verifyRequest struct {
	ID        string `json:"sub_req_id"`
	Plan      string `json:"plan_path"`
	Contracts string `json:"contracts_path"`
	Diff      string `json:"diff"`
}

func parseVerifyRequest(data []byte) (req verifyRequest, err error) {
	content, err := text.Decode(data)
	if err != nil {
		return req, err
	}
	if err := json.Unmarshal([]byte(content), &req); err != nil {
		return req, fmt.Errorf("expected a JSON object with the strings sub_req_id, plan_path and diff: %w", err)
	}
	return req, nil
}

// answerRequest prints a VerifyResult. A fault of the model prints none,
// because a FAIL would send the author to mend code that nobody judged.
func answerRequest(ctx context.Context, w io.Writer, model *localModel, file string) error {
	req, err := parseInput(file, parseVerifyRequest)
	if err != nil {
		return err
	}
	req.ID = strings.TrimSpace(req.ID)
	v, err := judgeRequest(ctx, model, req)
	if missing, ok := errors.AsType[unanswerable](err); ok {
		v = coverage.Verdict{Outcome: coverage.Fail, Reason: string(missing)}
	} else if err != nil {
		return err
	}
	if err := printJSON(w, verifyResult(req.ID, v)); err != nil || v.Outcome == coverage.Pass {
		return err
	}
	return errNo
}

// unanswerable is why a request fails before any model is asked.
type unanswerable string

func (u unanswerable) Error() string { return string(u) }

func judgeRequest(ctx context.Context, model *localModel, req verifyRequest) (v coverage.Verdict, err error) {
	if req.ID == "" || req.Plan == "" || strings.TrimSpace(req.Diff) == "" {
		return v, unanswerable("the request needs a sub_req_id, a plan_path and a diff")
	}
	plan, err := model.work.Relative(req.Plan)
	if err != nil {
		return v, unanswerable("plan_path: " + err.Error())
	}
	c, err := requestedCriterion(ctx, model, path.Dir(plan), req.ID)
	if err != nil {
		return v, err
	}
	contracts := ""
	if req.Contracts != "" {
		contracts, err = model.work.Relative(req.Contracts)
		if err != nil || model.work.Diff.HeadTree().Blob(contracts) == "" {
			return v, unanswerable(fmt.Sprintf("contracts_path: the repository has no file %q", req.Contracts))
		}
	}
	model.input.Patch = req.Diff
	return model.review(ctx, c, contracts)
}

func requestedCriterion(ctx context.Context, model *localModel, dir, id string) (spec.Criterion, error) {
	for _, name := range []string{"requirements.md", "spec.md"} {
		file := path.Join(dir, name)
		sha := model.work.Diff.HeadTree().Blob(file)
		if sha == "" {
			continue
		}
		blobs, err := model.work.Blobs(ctx, []string{sha})
		if err != nil {
			return spec.Criterion{}, err
		}
		blob := blobs[sha]
		if blob.Size == 0 {
			continue
		}
		criteria := spec.Read(spec.File{Path: file, Data: blob.Data, Size: blob.Size}).Criteria
		criteria = slices.DeleteFunc(criteria, func(c spec.Criterion) bool { return c.ID != id })
		if len(criteria) != 1 || criteria[0].Then == "" {
			return spec.Criterion{}, unanswerable(fmt.Sprintf("%s must have exactly one criterion %q, with an outcome", file, id))
		}
		return criteria[0], nil
	}
	return spec.Criterion{}, unanswerable(fmt.Sprintf("found no requirements.md or spec.md in %s, "+
		"among the files that git does not ignore", dir))
}

// verifyResult fits a verdict into hoyeon's two answers.
func verifyResult(id string, v coverage.Verdict) coverage.Result {
	if v.Outcome == coverage.Pass {
		return coverage.Result{Verdict: coverage.Pass, Citations: v.Citations}
	}
	r := coverage.Result{Verdict: coverage.Fail, ID: id, Reason: v.Reason}
	if v.Outcome == coverage.CannotTell || v.Clause != "" {
		r.Reason = cmp.Or(v.Clause, "cannot tell") + ": " + v.Reason
	}
	return r
}
