<?xml version="1.0" encoding="ISO-8859-1"?>
<!DOCTYPE a [<!ENTITY b "c"><!ENTITY d "<e>&b;&b;</e>">]>
<a xmlns:f="urn:f" f:g='&b;&#x41;'><!-- h --><?i j?>&d;<![CDATA[<]]></a>
