<?xml version="1.0" encoding="UTF-8"?>
<catalog>
  <item sku="0101">
    <name>Tea &amp; tin</name>
    <price currency="EUR">5.50</price>
  </item>
  <item sku="0102">
    <name>Cup</name>
    <price currency="EUR">3</price>
  </item>
</catalog>
