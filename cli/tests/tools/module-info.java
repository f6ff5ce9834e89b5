@Deprecated
module sample {
    requires static transitive java.sql;
    exports sample to java.sql, java.xml;
    opens sample;
    uses java.lang.Cloneable;
    provides java.lang.Cloneable with sample.Showcase;
}
