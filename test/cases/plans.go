package cases

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"holdfast/internal/core/finding"
	"holdfast/internal/core/plan"
)

// PlanCase is the files for one `holdfast check`, and what must come of it.
type PlanCase struct {
	Case
	// Args are the command's, and name files in Input.
	Args []string
	// effects is nil where the case leaves them open.
	effects []plan.Effect
	// printed is set for a case that says what the command prints, and not what it finds.
	printed *planOutcome
}

// planOutcome is an outcome that can also say how a report starts.
type planOutcome struct {
	outcome
	FirstLine []choice `json:"first_line"`
}

// Plans loads the cases under testdata/plans and testdata/verdicts, each group in order of name.
func Plans() ([]PlanCase, error) {
	root, err := moduleRoot()
	if err != nil {
		return nil, err
	}
	files, err := filepath.Glob(filepath.Join(root, "testdata", "plans", "*", "expect.json"))
	if err != nil || len(files) == 0 {
		return nil, fmt.Errorf("no plans under %s: %w", root, err)
	}
	verdicts, err := filepath.Glob(filepath.Join(root, "testdata", "verdicts", "*", "expect.json"))
	if err != nil || len(verdicts) == 0 {
		return nil, fmt.Errorf("no verdicts under %s: %w", root, err)
	}
	files = append(files, verdicts...)
	all := make([]PlanCase, len(files))
	for i, file := range files {
		all[i], err = loadPlan(file)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
	}
	return all, nil
}

func loadPlan(file string) (PlanCase, error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return PlanCase{}, err
	}
	var expect struct {
		About, Origin string
		Check, Run    []string
		Effects       []plan.Effect
		Findings      []expectation
		Outcome       *planOutcome
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&expect); err != nil {
		return PlanCase{}, err
	}
	predicted := choice{string(finding.Predicted)}
	for i := range expect.Findings {
		expect.Findings[i].Status = predicted
	}
	dir := filepath.Dir(file)
	c := Case{Name: filepath.Base(dir), Input: filepath.Join(dir, "input"), expected: expect.Findings}
	if len(expect.Run) > 0 {
		return PlanCase{Case: c, Args: expect.Run[1:], printed: expect.Outcome}, nil
	}
	if expect.Outcome != nil {
		c.outcome = &expect.Outcome.outcome
		c.outcome.Status, c.outcome.Cites = predicted, []string{""} // a plan alone has no event to cite
	}
	return PlanCase{Case: c, Args: expect.Check, effects: expect.Effects}, nil
}

// TextDifferences lists the ways in which a check's plain report is not the expected one.
func (c PlanCase) TextDifferences(text string) []string {
	if c.printed == nil {
		return nil
	}
	firstLine, _, _ := strings.Cut(text, "\n")
	start := outcome{Mentions: c.printed.FirstLine}
	return append(start.wording(firstLine), c.printed.wording(text)...)
}

// ReportDifferences lists the ways in which a check's effects and findings are not the expected ones.
func (c PlanCase) ReportDifferences(r *plan.Report) []string {
	if c.printed != nil { // such a case says nothing of either
		return nil
	}
	spell := func(effects []plan.Effect) []string {
		var lines []string
		for _, e := range effects {
			lines = append(lines, edge(e.Holder, e.Grant)+" "+string(e.Fate))
		}
		slices.Sort(lines)
		return lines
	}
	problems := c.Differences(r.Findings, false)
	if got, want := spell(r.Effects), spell(c.effects); c.effects != nil && !slices.Equal(got, want) {
		problems = append(problems, fmt.Sprintf("effects %q, want %q", got, want))
	}
	return problems
}
