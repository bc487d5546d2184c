package testrun_test

import (
	"testing"

	"specwarrant/internal/format/testrun"
)

func TestATaggedTestIsFoundByItsNameInTheSource(t *testing.T) {
	r := read(`<testsuite>
		<testcase classname="pay.test.js" name="refunds &gt; takes 30 from 1.5"/>
		<testcase classname="pay.test.js" name="refunds &gt; rounds up"/>
		<testcase classname="pay.test.js" name="refunds &gt; rounds down"><skipped/></testcase>
		<testcase classname="shop/pay" name="TestRefund/in_full"/>
		<testcase classname="shop/pay" name="TestRefundSuite/TestPart"/></testsuite>`)
	for _, c := range []struct {
		file, name string
		want       testrun.Status
	}{
		{"pay.test.js", "refunds > takes %i from $order.total", testrun.Passed},
		{"pay.test.js", "refunds > rounds ${way}", testrun.Skipped},
		{"pay.test.js", "fees > takes %i from %d", testrun.Absent},
		{"pay.test.js", "refunds > takes", testrun.Absent},
		{"pay.test.js", "%s", testrun.Absent},
		{"pay_test.go", "TestRefund > in full", testrun.Passed},
		{"pay_test.go", "TestFee > in full", testrun.Absent},
		{"pay_test.go", "refundSuite > TestPart", testrun.Passed},
		{"pay_test.go", "refundSuite > TestPar", testrun.Absent},
	} {
		if got := r.TaggedTest(c.file, c.name); got != c.want {
			t.Errorf("%s is %s, want %s", c.name, got, c.want)
		}
	}
}
