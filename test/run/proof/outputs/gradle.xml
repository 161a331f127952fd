<?xml version="1.0" encoding="UTF-8"?>
<testsuite name="sample.SumTest" tests="4" skipped="1" failures="1" errors="0" timestamp="2026-12-31T05:12:13.609Z" hostname="vm" time="0.161">
  <properties/>
  <testcase name="addsZero" classname="sample.SumTest" time="0.036"/>
  <testcase name="rounds" classname="sample.SumTest" time="0.005">
    <skipped/>
  </testcase>
  <testcase name="adds" classname="sample.SumTest" time="0.001"/>
  <testcase name="carries" classname="sample.SumTest" time="0.062">
    <failure message="java.lang.AssertionError: expected:&lt;11&gt; but was:&lt;10&gt;" type="java.lang.AssertionError">java.lang.AssertionError: expected:&lt;11&gt; but was:&lt;10&gt;
	at sample.SumTest.carries(SumTest.java:6)
</failure>
  </testcase>
  <system-out><![CDATA[]]></system-out>
  <system-err><![CDATA[]]></system-err>
</testsuite>
