<?xml version="1.0" encoding="UTF-8"?>
<PcGts xmlns="http://schema.primaresearch.org/PAGE/gts/pagecontent/2013-07-15">
  <Metadata>
    <Creator>Made-up sample</Creator>
    <Created>2020-01-01T00:00:00</Created>
    <LastChange>2020-01-01T00:00:00</LastChange>
  </Metadata>
  <Page imageFilename="lex_0003.png" imageWidth="1000" imageHeight="1500">
    <ReadingOrder>
      <OrderedGroup id="order">
        <RegionRefIndexed index="0" regionRef="r0"/>
        <RegionRefIndexed index="1" regionRef="r1"/>
        <RegionRefIndexed index="2" regionRef="r2"/>
        <RegionRefIndexed index="3" regionRef="r3"/>
        <RegionRefIndexed index="4" regionRef="r4"/>
      </OrderedGroup>
    </ReadingOrder>
    <TextRegion id="r0" type="header">
      <Coords points="100,100 900,100 900,150 100,150"/>
      <TextLine id="r0l0" custom="readingOrder {index:0;}">
        <Coords points="100,100 900,100 900,150 100,150"/>
        <TextEquiv><Unicode>DE LEGIBVS</Unicode></TextEquiv>
      </TextLine>
    </TextRegion>
    <TextRegion id="r1" type="paragraph">
      <Coords points="100,150 900,150 900,350 100,350"/>
      <TextLine id="r1l0" custom="readingOrder {index:0;} abbrev {offset:8; length:7; expansion:communis;}">
        <Coords points="100,150 900,150 900,200 100,200"/>
        <TextEquiv><Unicode>Lex eſt cōmunis ciuitatis cōſen</Unicode></TextEquiv>
      </TextLine>
      <TextLine id="r1l1" custom="readingOrder {index:1;}">
        <Coords points="100,200 900,200 900,250 100,250"/>
        <TextEquiv><Unicode>ſus, qui omnes ciues æqualiter obli-</Unicode></TextEquiv>
      </TextLine>
      <TextLine id="r1l2" custom="readingOrder {index:2;}">
        <Coords points="100,250 900,250 900,300 100,300"/>
        <TextEquiv><Unicode>gat, nō ſolùm in foro externo, ſed eti</Unicode></TextEquiv>
      </TextLine>
      <TextLine id="r1l3" custom="readingOrder {index:3;}">
        <Coords points="100,300 900,300 900,350 100,350"/>
        <TextEquiv><Unicode>am in cōſcientia. Nā princeps po</Unicode></TextEquiv>
      </TextLine>
    </TextRegion>
    <TextRegion id="r2" type="marginalia">
      <Coords points="100,350 900,350 900,400 100,400"/>
      <TextLine id="r2l0" custom="readingOrder {index:0;}">
        <Coords points="100,350 900,350 900,400 100,400"/>
        <TextEquiv><Unicode>Lex ꝗd ſit, &amp; vnde di-</Unicode></TextEquiv>
      </TextLine>
    </TextRegion>
    <TextRegion id="r3" type="signature-mark">
      <Coords points="100,400 900,400 900,450 100,450"/>
      <TextLine id="r3l0" custom="readingOrder {index:0;}">
        <Coords points="100,400 900,400 900,450 100,450"/>
        <TextEquiv><Unicode>A ij</Unicode></TextEquiv>
      </TextLine>
    </TextRegion>
    <TextRegion id="r4" type="catch-word">
      <Coords points="100,450 900,450 900,500 100,500"/>
      <TextLine id="r4l0" custom="readingOrder {index:0;}">
        <Coords points="100,450 900,450 900,500 100,500"/>
        <TextEquiv><Unicode>teſtatē</Unicode></TextEquiv>
      </TextLine>
    </TextRegion>
  </Page>
</PcGts>
