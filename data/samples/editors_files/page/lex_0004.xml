<?xml version="1.0" encoding="UTF-8"?>
<PcGts xmlns="http://schema.primaresearch.org/PAGE/gts/pagecontent/2013-07-15">
  <Metadata>
    <Creator>Made-up sample</Creator>
    <Created>2020-01-01T00:00:00</Created>
    <LastChange>2020-01-01T00:00:00</LastChange>
  </Metadata>
  <Page imageFilename="lex_0004.png" imageWidth="1000" imageHeight="1500">
    <ReadingOrder>
      <OrderedGroup id="order">
        <RegionRefIndexed index="0" regionRef="r0"/>
        <RegionRefIndexed index="1" regionRef="r1"/>
        <RegionRefIndexed index="2" regionRef="r2"/>
      </OrderedGroup>
    </ReadingOrder>
    <TextRegion id="r0" type="page-number">
      <Coords points="100,100 900,100 900,150 100,150"/>
      <TextLine id="r0l0" custom="readingOrder {index:0;}">
        <Coords points="100,100 900,100 900,150 100,150"/>
        <TextEquiv><Unicode>4</Unicode></TextEquiv>
      </TextLine>
    </TextRegion>
    <TextRegion id="r1" type="marginalia">
      <Coords points="100,150 900,150 900,200 100,200"/>
      <TextLine id="r1l0" custom="readingOrder {index:0;}">
        <Coords points="100,150 900,150 900,200 100,200"/>
        <TextEquiv><Unicode>catur.</Unicode></TextEquiv>
      </TextLine>
    </TextRegion>
    <TextRegion id="r2" type="paragraph">
      <Coords points="100,200 900,200 900,350 100,350"/>
      <TextLine id="r2l0" custom="readingOrder {index:0;}">
        <Coords points="100,200 900,200 900,250 100,250"/>
        <TextEquiv><Unicode>teſtatē ſuā à republica accepit, neq;</Unicode></TextEquiv>
      </TextLine>
      <TextLine id="r2l1" custom="readingOrder {index:1;}">
        <Coords points="100,250 900,250 900,300 100,300"/>
        <TextEquiv><Unicode>poteſt ꝓ libito tributa impo</Unicode></TextEquiv>
      </TextLine>
      <TextLine id="r2l2" custom="readingOrder {index:2;}">
        <Coords points="100,300 900,300 900,350 100,350"/>
        <TextEquiv><Unicode>nere, niſi ꝑ cauſam iuſtā.</Unicode></TextEquiv>
      </TextLine>
    </TextRegion>
  </Page>
</PcGts>
