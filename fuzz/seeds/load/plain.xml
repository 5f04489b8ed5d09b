<a xmlns="urn:a" b="c">
  <d>e &amp; f</d><!-- g --><![CDATA[h]]>
</a>
