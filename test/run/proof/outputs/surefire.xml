<?xml version="1.0" encoding="UTF-8"?>
<testsuite xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xsi:noNamespaceSchemaLocation="https://maven.apache.org/surefire/maven-surefire-plugin/xsd/surefire-test-report-3.0.xsd" version="3.0" name="sample.SumTest" time="0.319" tests="4" errors="0" skipped="1" failures="1">
  <properties>
  </properties>
  <testcase name="addsZero" classname="sample.SumTest" time="0.029"/>
  <testcase name="rounds" classname="sample.SumTest" time="0.0">
    <skipped/>
  </testcase>
  <testcase name="adds" classname="sample.SumTest" time="0.0"/>
  <testcase name="carries" classname="sample.SumTest" time="0.019">
    <failure message="expected:&lt;11&gt; but was:&lt;10&gt;" type="java.lang.AssertionError"><![CDATA[java.lang.AssertionError: expected:<11> but was:<10>
	at sample.SumTest.carries(SumTest.java:6)
]]></failure>
  </testcase>
</testsuite>